apiVersion: v1
kind: Service
metadata:
  name: pavecast
spec:
  selector:
    app.kubernetes.io/name: pavecast
  ports:
    - name: http
      port: 80
      targetPort: http
      appProtocol: http
