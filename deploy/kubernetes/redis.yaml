# Redis is only transport, so it has no volume: losing it loses nothing but time.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: redis
spec:
  replicas: 1
  strategy: {type: Recreate} # Two at once would split the workers between them.
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        runAsUser: 999
      containers:
        - name: redis
          image: redis:7.4-alpine
          command:
            - sh
            - -c
            - |
              case $REDISCLI_AUTH in "" | *[!A-Za-z0-9_-]*)
                echo "REDIS_PASSWORD goes into a URL: use letters, digits, - and _ only." >&2; exit 2
              esac
              exec redis-server - --port 6379 --bind 0.0.0.0 --save "" <<END
              requirepass $REDISCLI_AUTH
              END
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: consift, key: REDIS_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379}
          readinessProbe: &answers
            exec:
              command: [sh, -c, redis-cli -p 6379 ping | grep -q PONG]
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe: *answers
          resources:
            requests: {cpu: 250m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {app: redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: {app: redis}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: coordinator}
        - podSelector:
            matchLabels: {app: worker}
      ports:
        - {port: redis}
