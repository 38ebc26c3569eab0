# Headless, because a cluster IP balances connections, and a backend sends all its streams down one.
# The name resolves to every ready pod, and gRPC's round_robin policy spreads streams over them.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "unvisor.name" . }}
  labels: {{- include "unvisor.selector" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "unvisor.selector" . | nindent 4 }}
  ports:
    - {name: tls-grpc, port: 50051, targetPort: grpc}
    - {name: metrics, port: 9464, targetPort: metrics}
    {{- range untilStep 1 (int .Values.replicasPerPod) 1 }}
    - {name: tls-grpc-{{ . }}, port: {{ add 50051 . }}, targetPort: grpc-{{ . }}}
    - {name: metrics-{{ . }}, port: {{ add 9464 . }}, targetPort: metrics-{{ . }}}
    {{- end }}
