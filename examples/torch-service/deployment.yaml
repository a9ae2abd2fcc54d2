# kubectl apply -f deployment.yaml
# After an edit: kubectl set image deployment/torch-service service="$(cudalayer build . --push)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: torch-service
spec:
  selector:
    matchLabels: { app: torch-service }
  template:
    metadata:
      labels: { app: torch-service }
    spec:
      containers:
        - name: service
          image: registry.example.com/ml/torch-service:1
          ports:
            - containerPort: 8000
          readinessProbe:
            httpGet: { path: "/relu?numbers=1", port: 8000 }
            periodSeconds: 2
          resources:
            limits:
              nvidia.com/gpu: "1"
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: tmp, emptyDir: {} }
