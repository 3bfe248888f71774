package join

import (
	"context"

	"agentgen/internal/follow/kube"
)

var vpcCNI = kube.ConfigMaps.In("kube-system").Named("amazon-vpc-cni")

const windowsIPAM = "enable-windows-ipam"

type configMap struct {
	stored
	Data map[string]string
}

func ipamPatch() object { return object{"data": object{windowsIPAM: "true"}} }

// EKS has the cluster hand out addresses to Windows pods.
func (j *Joiner) EKS(ctx context.Context) error {
	if err := j.requireLinuxWorker(ctx); err != nil {
		return err
	}
	return ensure(ctx, j, vpcCNI, newObject(vpcCNI, "ConfigMap", ipamPatch()), func(present configMap) (object, error) {
		if present.Data[windowsIPAM] == "true" {
			return nil, nil
		}
		return ipamPatch(), nil
	})
}
