apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: pavecast
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: pavecast
  # The service opens no connection, so no egress is allowed, not even DNS.
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels:
              pavecast-client: "true"
      ports:
        - port: http
