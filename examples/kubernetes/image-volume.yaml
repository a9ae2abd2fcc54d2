# CUDA mounted beside an image that has none. It needs image volumes with subPath: Kubernetes 1.33 or later, with the
# feature gate ImageVolume on where it is not the default (it is off in 1.33), and containerd 2.2 or CRI-O 1.33.
#
#   cudalayer build 13.0 --components runtime,cudnn --base scratch -t registry.example.com/ml/cuda:volume --push
apiVersion: v1
kind: Pod
metadata:
  name: serve
spec:
  containers:
    - name: serve
      image: registry.example.com/ml/app-without-cuda:1
      env:
        # That image's loader cache knows nothing of the volume.
        - { name: LD_LIBRARY_PATH, value: "/usr/local/cuda/lib64:/usr/local/nvidia/lib64" }
        - { name: NVIDIA_DRIVER_CAPABILITIES, value: "compute,utility" }
      resources:
        limits:
          nvidia.com/gpu: "1"
      volumeMounts:
        - { name: cuda, mountPath: /usr/local/cuda, subPath: usr/local/cuda }
  volumes:
    - name: cuda
      image:
        reference: registry.example.com/ml/cuda:volume
