# Apart from the service, as a Job cannot be changed once made: kubectl create -k k8s/batch
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pavecast
resources:
  - job.yaml
images:
  - name: pavecast
    newName: pavecast
    newTag: 0.1.0
