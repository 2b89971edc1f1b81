# Name your image, switch on the parts that you want, then: kubectl apply -k k8s
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pavecast
resources:
  - base
components:
  # - monitoring
  # - own-models
images:
  - name: pavecast
    newName: pavecast
    newTag: 0.1.0
