apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  # The autoscaler owns the number of replicas.
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: consift
          args: [worker]
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: consift, key: REDIS_PASSWORD}
            - {name: CONSIFT_BROKER, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0"}
            # A slot for each core that the pod requests, not for each core of the node.
            - name: CONSIFT_CONCURRENCY
              valueFrom:
                resourceFieldRef: {resource: requests.cpu}
          readinessProbe:
            exec: &recently-alive
              command: [sh, -c, 'find "$CONSIFT_HEALTH_FILE" -mmin -1 | grep -q .']
            periodSeconds: 5
            timeoutSeconds: 5
          # The check also fails while Redis is away, which a restart does not mend.
          livenessProbe:
            exec: *recently-alive
            periodSeconds: 60
            timeoutSeconds: 10
            failureThreshold: 15
          resources:
            requests: {cpu: "2", memory: 1Gi}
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
# A worker with work uses all of its cores, so the pods multiply until slots begin to idle.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  minReplicas: 1
  maxReplicas: 32
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
