{{- $name := include "ralph.name" . }}
{{- $secret := required "set appSecret to the name of a Secret that holds the App's credentials; values.yaml lists its keys" .Values.appSecret }}
{{- $repository := required "set image.repository to where you pushed the image of deploy/Containerfile" .Values.image.repository }}
{{- $tag := required "set image.tag" .Values.image.tag | toString }}
{{- $public := or .Values.publicURL .Values.ingress.host }}
{{- range $role := list "web" "worker" }}
{{- $pod := index $.Values $role }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-{{ $role }}
  labels: {{- include "ralph.labels" $ | nindent 4 }}
spec:
  replicas: {{ $pod.replicas }}
  selector:
    matchLabels: {{- include "ralph.selector" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $role }}
  template:
    metadata:
      labels: {{- include "ralph.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $role }}
      annotations:
        checksum/config: {{ toYaml $.Values.config | sha256sum | quote }}
        {{- with $pod.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      # A Service named ralph-admin would otherwise fill RALPH_ADMIN_* with its address.
      enableServiceLinks: false
      hostUsers: {{ $pod.hostUsers }}
      terminationGracePeriodSeconds: {{ $.Values.terminationGracePeriodSeconds }}
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $pod.nodeSelector }}
      tolerations: {{ toJson $pod.tolerations }}
      {{- $user := dict "runAsNonRoot" true "runAsUser" 10001 "runAsGroup" 10001 "fsGroup" 10001 "seccompProfile" (dict "type" "RuntimeDefault") }}
      securityContext: {{- mergeOverwrite $user $pod.podSecurityContext | toYaml | nindent 8 }}
      containers:
        - name: ralph
          image: {{ printf "%s:%s" $repository $tag | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [serve, --config, /etc/ralph/server.yml, --role, {{ $role }}{{ if and (eq $role "worker") (not $public) }}, --poll{{ end }}]
          env:
            - {name: RALPH_ADMIN_LISTEN, value: ":8081"}
            - {name: RALPH_PRIVATE_KEY_FILE, value: /run/ralph/private-key.pem}
            {{- with $.Values.githubURL }}
            - {name: RALPH_GITHUB_URL, value: {{ quote . }}}
            {{- end }}
            {{- if $public }}
            - {name: RALPH_PUBLIC_URL, value: {{ $.Values.publicURL | default (print "https://" $.Values.ingress.host) | quote }}}
            {{- end }}
            {{- range list "RALPH_APP_ID" "RALPH_WEBHOOK_SECRET" "RALPH_DATABASE_URL" "RALPH_ADMIN_TOKEN" }}
            - name: {{ . }}
              valueFrom:
                secretKeyRef: {name: {{ quote $secret }}, key: {{ . }}, optional: {{ and (eq . "RALPH_WEBHOOK_SECRET") (not $public) }}}
            {{- end }}
          {{- if and (eq $role "worker") $.Values.modelSecret }}
          envFrom:
            - secretRef: {name: {{ quote $.Values.modelSecret }}}
          {{- end }}
          ports:
            - {name: main, containerPort: 8080}
            - {name: admin, containerPort: 8081}
          startupProbe: # migrations run first
            httpGet: {path: /healthz, port: main}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: main}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: main}
            timeoutSeconds: 5
          resources: {{- toYaml $pod.resources | nindent 12 }}
          {{- $confined := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
          securityContext: {{- mergeOverwrite $confined $pod.securityContext | toYaml | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/ralph, readOnly: true}
            - {name: key, mountPath: /run/ralph, readOnly: true}
            - {name: data, mountPath: /var/lib/ralph}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        - name: key
          secret:
            secretName: {{ quote $secret }}
            defaultMode: 288 # 0440
            items:
              - {key: private-key.pem, path: private-key.pem}
        - name: data
          emptyDir: {sizeLimit: {{ $pod.dataSize }}}
        - name: tmp
          emptyDir: {}
{{- end }}
