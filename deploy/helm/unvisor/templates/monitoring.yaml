{{- if .Values.monitoring.enabled }}
{{- $labels := merge (include "unvisor.selector" . | fromYaml) .Values.monitoring.labels }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "unvisor.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec:
  # The rules and the dashboard look for job="unvisor".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "unvisor.selector" . | nindent 6 }}
  endpoints:
    - {port: metrics, interval: 15s}
    {{- range untilStep 1 (int .Values.replicasPerPod) 1 }}
    - {port: metrics-{{ . }}, interval: 15s}
    {{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "unvisor.name" . }}
  labels: {{- toYaml $labels | nindent 4 }}
spec: {{- .Files.Get "files/rules.yml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "unvisor.name" . }}-dashboard
  labels:
    {{- toYaml $labels | nindent 4 }}
    grafana_dashboard: "1"
data:
  unvisor.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
