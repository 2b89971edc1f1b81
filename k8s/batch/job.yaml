apiVersion: batch/v1
kind: Job
metadata:
  name: pavecast-batch
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 86400
  # A bad file fails the same way each time. An eviction or a kill is worth another try.
  podFailurePolicy:
    rules:
      - action: FailJob
        onExitCodes:
          operator: NotIn
          values: [137, 143]
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pavecast-batch
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: pavecast
          image: pavecast
          # Name your own file and model. A bundle may lie on the same claim.
          # A bad row has its `error` in the output and a line in the log, and does not fail the Job.
          args: [forecast, network.csv, --model=ltpp, --years=10, --out=forecast.parquet, --allow-failed-rows]
          workingDir: /data
          env:
            - name: POLARS_MAX_THREADS
              value: "2"
          resources:
            requests:
              cpu: "2"
              memory: 1Gi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: data
          persistentVolumeClaim:
            claimName: pavecast-data
        - name: tmp
          emptyDir: {}
