# Any of these answers any request: they keep nothing but caches.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 2
  strategy: {type: Recreate} # A new release may change the store's schema under the old.
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # A service named consift would set CONSIFT_PORT.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: api}
      containers:
        - name: api
          image: consift
          args: [api]
          env:
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: consift, key: POSTGRES_PASSWORD}
            - name: CONSIFT_STORE
              value: postgresql://consift:$(POSTGRES_PASSWORD)@postgres:5432/consift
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
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kernel, mountPath: /var/cache/consift}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: kernel, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {app: api}
  ports:
    - {name: http, port: 8000, targetPort: http}
