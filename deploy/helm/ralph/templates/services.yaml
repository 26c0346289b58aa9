apiVersion: v1
kind: Service
metadata:
  name: {{ include "ralph.name" . }}
  labels: {{- include "ralph.labels" . | nindent 4 }}
spec:
  selector: {{- include "ralph.selector" . | nindent 4 }}
    app.kubernetes.io/component: web
  ports:
    - {name: main, port: 80, targetPort: main}
---
# Headless and over every pod, so that Prometheus can find each one's /metrics.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "ralph.name" . }}-admin
  labels: {{- include "ralph.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "ralph.selector" . | nindent 4 }}
  ports:
    - {name: admin, port: 8081, targetPort: admin}
