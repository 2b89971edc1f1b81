apiVersion: apps/v1
kind: Deployment
metadata:
  name: pavecast
spec:
  # No `replicas`: each apply would undo the autoscaler's choice.
  selector:
    matchLabels:
      app.kubernetes.io/name: pavecast
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: pavecast
    spec:
      automountServiceAccountToken: false
      # Otherwise the Service would set PAVECAST_PORT to its own address.
      enableServiceLinks: false
      # The preStop wait, the drain, and 45 s to finish accepted requests.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: pavecast
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: pavecast
      containers:
        - name: pavecast
          image: pavecast
          env:
            - name: PAVECAST_API_KEYS_FILE
              value: /etc/pavecast/keys
            # polars would start a thread for each core of the node.
            - name: POLARS_MAX_THREADS
              value: "2"
          ports:
            - name: http
              containerPort: 8000
          # See "Sizing" in docs/deployment.md. A CPU limit would stall probes during a large request.
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
            limits:
              memory: 1Gi
          startupProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            # Requests keep coming until every proxy has heard that the pod is leaving.
            preStop:
              sleep:
                seconds: 10
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: keys
              mountPath: /etc/pavecast
              readOnly: true
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: keys
          secret:
            secretName: pavecast-keys
            defaultMode: 288 # 0440
        - name: tmp
          emptyDir:
            sizeLimit: 5Gi
