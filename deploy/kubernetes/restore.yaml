# Reaches the store for a restore, while all else is stopped. Not part of the deployment.
apiVersion: v1
kind: Pod
metadata:
  name: restore
  namespace: consift
  labels: {app: restore}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: restore
      image: consift
      command: [sleep, infinity]
      env:
        - name: POSTGRES_PASSWORD
          valueFrom:
            secretKeyRef: {name: consift, key: POSTGRES_PASSWORD}
        - name: CONSIFT_STORE
          value: postgresql://consift:$(POSTGRES_PASSWORD)@postgres:5432/consift
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
  volumes:
    - {name: tmp, emptyDir: {}}
