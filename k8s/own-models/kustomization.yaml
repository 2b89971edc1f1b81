# Serves the bundles on your claim `pavecast-models`, which every replica must be able to mount.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: mount.yaml
