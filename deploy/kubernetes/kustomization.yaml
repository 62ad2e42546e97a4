# docs/operations.md says how to make the image and the secret first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: consift
resources: [namespace.yaml, postgres.yaml, redis.yaml, api.yaml, coordinator.yaml, workers.yaml]
images:
  - name: consift
    newName: registry.example.com/consift
    newTag: 0.4.0
