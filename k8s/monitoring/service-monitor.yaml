apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: pavecast
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: pavecast
  endpoints:
    - port: http
      path: /metrics
      interval: 30s
