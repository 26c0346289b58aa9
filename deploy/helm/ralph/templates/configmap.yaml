apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "ralph.name" . }}
  labels: {{- include "ralph.labels" . | nindent 4 }}
data:
  server.yml: |
    {{- toYaml .Values.config | nindent 4 }}
