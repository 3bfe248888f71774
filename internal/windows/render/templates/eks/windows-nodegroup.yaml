# Written by 'agentgen windows render'.
AWSTemplateFormatVersion: "2010-09-09"
Description: Managed Windows nodes for an existing EKS cluster. Its cluster role needs the policy AmazonEKSVPCResourceController.

Parameters:
  ClusterName:
    Type: String
    Description: The EKS cluster, which must use IPv4 and have a Linux node
    MinLength: 1
{{- if .Settings.Cluster.OK}}
    Default: {{yaml .Settings.Cluster.V}}
{{- end}}
  Subnets:
    Type: List<AWS::EC2::Subnet::Id>
    Description: The subnets for the nodes
{{- if .Subnets}}
    Default: {{yaml .Subnets}}
{{- end}}

Resources:
  # A role of their own lets EKS give these nodes the group eks:kube-proxy-windows.
  NodeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              Service: {"Fn::Sub": "ec2.${AWS::URLSuffix}"}
      ManagedPolicyArns:
        - {"Fn::Sub": "arn:${AWS::Partition}:iam::aws:policy/AmazonEKSWorkerNodePolicy"}
        - {"Fn::Sub": "arn:${AWS::Partition}:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly"}
        - {"Fn::Sub": "arn:${AWS::Partition}:iam::aws:policy/AmazonEKS_CNI_Policy"}
{{- range .Groups}}

  Windows{{.Version}}:
    Type: AWS::EKS::Nodegroup
    Properties:
      ClusterName: {Ref: ClusterName}
      Subnets: {Ref: Subnets}
      NodeRole: {"Fn::GetAtt": [NodeRole, Arn]}
      AmiType: {{.AMIType}}
      DiskSize: {{$.Settings.DiskSize.V}}
      InstanceTypes:
{{- range $.Settings.InstanceTypes.Values}}
        - {{yaml .}}
{{- end}}
      ScalingConfig:
        MinSize: {{.Min}}
        DesiredSize: {{.Desired}}
        MaxSize: {{.Max}}
{{- if $.Settings.Taint.V}}
      Taints:
        - Key: {{$.Taint.Key}}
          Value: {{$.Taint.Value}}
          Effect: NO_SCHEDULE
{{- end}}
{{- end}}

Outputs:
  NodeRoleArn:
    Description: The role that must have the group eks:kube-proxy-windows
    Value: {"Fn::GetAtt": [NodeRole, Arn]}
