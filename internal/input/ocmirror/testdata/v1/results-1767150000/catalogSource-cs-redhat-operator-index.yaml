apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata:
  name: cs-redhat-operator-index
  namespace: openshift-marketplace
spec:
  image: mirror.site.example:8443/ocp/redhat/redhat-operator-index:v4.13
  sourceType: grpc
