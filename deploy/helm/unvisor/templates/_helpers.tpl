{{/* Short enough for the suffixes that follow it, a StatefulSet's included. */}}
{{- define "unvisor.name" -}}
{{ ternary .Release.Name (print .Release.Name "-unvisor") (contains "unvisor" .Release.Name) | trunc 45 | trimSuffix "-" }}
{{- end }}

{{- define "unvisor.selector" -}}
app.kubernetes.io/name: unvisor
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "unvisor.redisSelector" -}}
app.kubernetes.io/name: unvisor-redis
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "unvisor.podSecurity" -}}
automountServiceAccountToken: false
# Kubernetes would otherwise add UNVISOR_* variables of its own for each Service.
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "unvisor.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{- define "unvisor.redisPassword" -}}
- name: REDIS_PASSWORD
  valueFrom:
    secretKeyRef: {name: {{ .Values.secretName | quote }}, key: redis-password}
{{- end }}

{{/* The server's settings, as YAML. */}}
{{- define "unvisor.settings" -}}
device: {{ if .Values.gpus }}cuda{{ else }}cpu{{ end }}
replicas: {{ .Values.replicasPerPod }}
drain_seconds: {{ .Values.drainSeconds }}
# Clients look the Service up again when a connection is retired, and so find new pods.
max_connection_seconds: 120
encryption_keys_file: /etc/unvisor/secrets/store.keys
keys_file: /etc/unvisor/secrets/keys.toml
tls_cert: /etc/unvisor/tls/tls.crt
tls_key: /etc/unvisor/tls/tls.key
{{- if .Values.tls.mutual }}
tls_client_ca: /etc/unvisor/tls/ca.crt
{{- end }}
{{- if .Values.console.enabled }}
console_listen: 0.0.0.0:8443
console_url: {{ required "console.url must say where browsers reach the console" .Values.console.url | quote }}
{{- end }}
{{- if .Values.modelVolume }}
model: /model
{{- end }}
# The pod's log, even from a command run with `kubectl exec`.
audit_log: /proc/1/fd/1
{{- end }}
