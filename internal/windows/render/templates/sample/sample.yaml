{{- range .Versions -}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: windows-web-{{.}}
spec:
  replicas: 1
  selector:
    matchLabels:
      app: windows-web-{{.}}
  template:
    metadata:
      labels:
        app: windows-web-{{.}}
    spec:
      os:
        name: windows
{{- if $.RuntimeClass}}
      runtimeClassName: {{.RuntimeClass}}
{{- end}}
      nodeSelector:
{{- range $label, $value := .NodeSelector}}
        {{$label}}: {{$value}}
{{- end}}
      tolerations:
        - key: {{$.Taint.Key}}
          operator: Equal
          value: {{$.Taint.Value}}
          effect: {{$.Taint.Effect}}
      containers:
        - name: web
          image: mcr.microsoft.com/windows/servercore:{{.ImageTag}}
          command:
            - powershell.exe
            - -NoProfile
            - -Command
            - >-
              $server = New-Object Net.HttpListener;
              $server.Prefixes.Add('http://*:8080/');
              $server.Start();
              $page = [Text.Encoding]::ASCII.GetBytes('Windows Server {{.}} answers from ' + [Environment]::MachineName);
              while ($true) { $server.GetContext().Response.Close($page, $true) }
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              port: http
          securityContext:
            runAsNonRoot: false
            windowsOptions:
              runAsUserName: ContainerAdministrator
---
apiVersion: v1
kind: Service
metadata:
  name: windows-web-{{.}}
spec:
  selector:
    app: windows-web-{{.}}
  ports:
    - port: 80
      targetPort: http
{{end -}}
