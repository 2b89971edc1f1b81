apiVersion: apps/v1
kind: Deployment
metadata:
  name: pavecast
spec:
  template:
    spec:
      containers:
        - name: pavecast
          env:
            - name: PAVECAST_MODELS
              value: /models
          volumeMounts:
            - name: models
              mountPath: /models
              readOnly: true
      volumes:
        - name: models
          persistentVolumeClaim:
            claimName: pavecast-models
            readOnly: true
