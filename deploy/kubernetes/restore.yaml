# Holds the store's volume while the server is stopped, for a restore. Not part of the deployment.
apiVersion: v1
kind: Pod
metadata:
  name: restore
  namespace: consift
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
    fsGroup: 10001
  containers:
    - name: restore
      image: consift
      command: [sleep, infinity]
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: store, mountPath: /var/lib/consift}
        - {name: tmp, mountPath: /tmp}
  volumes:
    - name: store
      persistentVolumeClaim: {claimName: store}
    - {name: tmp, emptyDir: {}}
