package kube

import (
	"crypto/x509"
	"errors"
	"fmt"
	"slices"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
)

// Trust returns a kubeconfig that also trusts the certificates in bundle, for the server of its current context and
// for no other. One that trusts them already is returned as it is.
func Trust(kubeconfig, bundle []byte) ([]byte, error) {
	added, err := cert.ParseCertsPEM(bundle)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		// The parser's own message can quote the file, which holds secrets.
		return nil, errors.New("it is not a well-formed kubeconfig")
	}
	context, err := chooseContext(config, "")
	if err != nil {
		return nil, err
	}
	name := config.Contexts[context].Cluster
	cluster := config.Clusters[name]
	trusted, err := cert.ParseCertsPEM(cluster.CertificateAuthorityData)
	if err != nil {
		return nil, fmt.Errorf("its cluster %q has no certificate-authority-data to add to", name)
	}
	added = slices.DeleteFunc(added, func(c *x509.Certificate) bool { return slices.ContainsFunc(trusted, c.Equal) })
	if len(added) == 0 {
		return kubeconfig, nil
	}
	if cluster.CertificateAuthorityData, err = cert.EncodeCertificates(append(trusted, added...)...); err != nil {
		return nil, err
	}
	return clientcmd.Write(*config)
}
