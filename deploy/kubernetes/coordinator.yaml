# One leads, and the other stands by.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: coordinator
spec:
  replicas: 2
  strategy: {type: Recreate} # A new release may change the store's schema under the old.
  selector:
    matchLabels: {app: coordinator}
  template:
    metadata:
      labels: {app: coordinator}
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
            matchLabels: {app: coordinator}
      containers:
        - name: coordinator
          image: consift
          args: [coordinator]
          env:
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: consift, key: POSTGRES_PASSWORD}
            - name: CONSIFT_STORE
              value: postgresql://consift:$(POSTGRES_PASSWORD)@postgres:5432/consift
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: consift, key: REDIS_PASSWORD}
            - {name: CONSIFT_BROKER, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0"}
          # A standby passes too.
          livenessProbe:
            exec:
              command: [sh, -c, 'find "$CONSIFT_HEALTH_FILE" -mmin -1 | grep -q .']
            periodSeconds: 60
            timeoutSeconds: 10
            failureThreshold: 3
          resources:
            requests: {cpu: "1", memory: 2Gi}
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
