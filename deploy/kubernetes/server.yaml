# The API and the coordinator share one SQLite file, so they share a pod, and there is one of it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: server}
  template:
    metadata:
      labels: {app: server}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # A service named consift would set CONSIFT_PORT.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        fsGroup: 10001
      containers:
        - name: api
          image: consift
          args: [api]
          env:
            - name: CONSIFT_TOKEN
              valueFrom:
                secretKeyRef: {name: consift, key: CONSIFT_TOKEN}
            - name: CONSIFT_ALLOWED_HOSTS
              value: api,api.consift,api.consift.svc,api.consift.svc.cluster.local
          ports:
            - {name: http, containerPort: 8000}
          # Not /readyz: results, metrics and deleting jobs must work while Redis or the disk fails.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: 10
          resources:
            requests: {cpu: 250m, memory: 1Gi}
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: &mounts
            - {name: store, mountPath: /var/lib/consift}
            - {name: kernel, mountPath: /var/cache/consift}
            - {name: tmp, mountPath: /tmp}
        - name: coordinator
          image: consift
          args: [coordinator]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: consift, key: REDIS_PASSWORD}
            - {name: CONSIFT_BROKER, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0"}
          # Patient, so that replaying a long journal is not taken for a hang.
          livenessProbe:
            exec:
              command: [sh, -c, 'find "$CONSIFT_HEALTH_FILE" -mmin -1 | grep -q .']
            periodSeconds: 60
            timeoutSeconds: 10
            failureThreshold: 10
          resources:
            requests: {cpu: "1", memory: 1Gi}
          securityContext: *confined
          volumeMounts: *mounts
      volumes:
        - name: store
          persistentVolumeClaim: {claimName: store}
        - {name: kernel, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
# It must be a block device. SQLite's locks and shared memory are not safe on NFS or SMB.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: store
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app: server}
  # Otherwise a coordinator that fails to start would take the API out of service with it.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 8000, targetPort: http}
