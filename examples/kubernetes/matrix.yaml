# Builds each image of a lock in a pod of its own, with no privileges. The registry is the shared store: a pod
# fetches no wheel whose layer is there already.
#
#   kubectl create configmap cuda-lock --from-file cudalayer.lock
#   kubectl create secret docker-registry push-login --docker-server registry.example.com ...
apiVersion: batch/v1
kind: Job
metadata:
  name: cuda-matrix
spec:
  completionMode: Indexed
  completions: 3 # the number of images in the lock
  parallelism: 3
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: build
          image: registry.example.com/ml/cudalayer:1 # from the Dockerfile beside this file
          args: [build, --lock, /lock/cudalayer.lock, --image, "$(JOB_COMPLETION_INDEX)", --push]
          env:
            - { name: DOCKER_CONFIG, value: /login }
            - { name: CUDALAYER_CACHE_DIR, value: /cache }
          resources:
            requests: { cpu: "2", memory: 256Mi, ephemeral-storage: 4Gi }
          securityContext:
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: lock, mountPath: /lock }
            - { name: login, mountPath: /login }
            - { name: cache, mountPath: /cache }
      volumes:
        - { name: lock, configMap: { name: cuda-lock } }
        - { name: cache, emptyDir: {} }
        - name: login
          secret:
            secretName: push-login
            items: [{ key: .dockerconfigjson, path: config.json }]
