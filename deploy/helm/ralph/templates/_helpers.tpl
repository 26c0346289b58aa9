{{/* Short enough to leave room for a suffix within 63 characters. */}}
{{- define "ralph.name" -}}
{{- ternary .Release.Name (printf "%s-ralph" .Release.Name) (contains "ralph" .Release.Name) | trunc 55 | trimSuffix "-" }}
{{- end }}

{{- define "ralph.selector" -}}
app.kubernetes.io/name: ralph
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "ralph.labels" -}}
{{ include "ralph.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
{{- end }}
