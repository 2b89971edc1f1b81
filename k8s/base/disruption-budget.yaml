apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pavecast
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: pavecast
