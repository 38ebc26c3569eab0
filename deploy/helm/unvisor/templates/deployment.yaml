apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "unvisor.name" . }}
  labels: {{- include "unvisor.selector" . | nindent 4 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "unvisor.selector" . | nindent 6 }}
  # An old pod goes only once a new one has passed its canary and opened the store.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  # Time for clients to find a new pod in DNS.
  minReadySeconds: 30
  template:
    metadata:
      labels: {{- include "unvisor.selector" . | nindent 8 }}
    spec:
      {{- include "unvisor.podSecurity" . | nindent 6 }}
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 20 }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations:
        {{- $gpu := list (dict "key" "nvidia.com/gpu" "operator" "Exists" "effect" "NoSchedule") }}
        {{- concat .Values.tolerations (ternary $gpu list (not (empty .Values.gpus))) | default list | toYaml | nindent 8 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "unvisor.selector" . | nindent 14 }}
      containers:
        - name: unvisor
          {{- $suffix := ternary "" "-cuda" (empty .Values.gpus) }}
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default (print .Chart.AppVersion $suffix) }}"
          args: [serve]
          {{- include "unvisor.containerSecurity" . | nindent 10 }}
          env:
            {{- range $name, $value := mergeOverwrite (include "unvisor.settings" . | fromYaml) .Values.settings }}
            - name: UNVISOR_{{ upper $name }}
              {{- /* Through JSON, as Helm would print a million as 1e+06. */}}
              value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
            {{- end }}
            {{- if .Values.redis.enabled }}
            {{- include "unvisor.redisPassword" . | nindent 12 }}
            - name: UNVISOR_REDIS_URL
              value: redis://:$(REDIS_PASSWORD)@{{ include "unvisor.name" . }}-redis:6379/0
            {{- else }}
            - name: UNVISOR_REDIS_URL
              valueFrom:
                secretKeyRef: {name: {{ .Values.secretName | quote }}, key: redis-url}
            {{- end }}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
            {{- range untilStep 1 (int .Values.replicasPerPod) 1 }}
            - {name: grpc-{{ . }}, containerPort: {{ add 50051 . }}}
            - {name: metrics-{{ . }}, containerPort: {{ add 9464 . }}}
            {{- end }}
            {{- if .Values.console.enabled }}
            - {name: console, containerPort: 8443}
            {{- end }}
          lifecycle:
            # SIGTERM closes the port, so the pod's address must leave DNS first.
            preStop: {sleep: {seconds: 5}}
          # Kubernetes' gRPC probes cannot speak TLS, so these use the metrics port.
          startupProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /livez, port: metrics}
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            {{- range list "requests" "limits" }}
            {{ . }}:
              cpu: {{ $.Values.cpus | quote }}
              memory: {{ $.Values.memory }}
              {{- with $.Values.gpus }}
              nvidia.com/gpu: {{ . | quote }}
              {{- end }}
            {{- end }}
          volumeMounts:
            - {name: secrets, mountPath: /etc/unvisor/secrets, readOnly: true}
            - {name: tls, mountPath: /etc/unvisor/tls, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            - {name: shared-memory, mountPath: /dev/shm}
            {{- if .Values.modelVolume }}
            - {name: model, mountPath: /model, readOnly: true}
            {{- end }}
      volumes:
        - name: secrets
          secret: {secretName: {{ .Values.secretName | quote }}, defaultMode: 0440}
        - name: tls
          secret: {secretName: {{ .Values.tls.secretName | quote }}, defaultMode: 0440}
        - name: scratch
          emptyDir: {}
        - name: shared-memory
          emptyDir: {medium: Memory}
        {{- with .Values.modelVolume }}
        - name: model
          {{- toYaml . | nindent 10 }}
        {{- end }}
