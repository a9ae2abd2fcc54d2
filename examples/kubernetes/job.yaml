# A GPU Job. CUDA needs no variable and no root.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: registry.example.com/ml/app:1
          # On most bases this user has no name and no home. torch asks for the name, and CuPy and Triton write to the home.
          env:
            - { name: USER, value: train }
            - { name: HOME, value: /tmp }
          resources:
            limits:
              nvidia.com/gpu: "1"
          securityContext:
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
