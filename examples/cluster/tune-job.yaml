# One worker for each device. Not run on a cluster by this project.
apiVersion: batch/v1
kind: Job
metadata:
  name: tilewright-tune
spec:
  parallelism: 8 # With no `completions`, the job ends when the workers find the study done.
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: worker
          image: YOUR-IMAGE # Holds tilewright, the toolchain, the workload and the benchmark.
          command: [tilewright, tune, --workload, gemm.json, --platform, Ascend910B1, --name, gemm-1, --, ./bench]
          env:
            - name: TILEWRIGHT_SERVER
              value: http://tilewright:8750
            - name: TILEWRIGHT_TOKEN
              valueFrom: {secretKeyRef: {name: tilewright, key: token}}
            - name: TILEWRIGHT_WORKER
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          resources:
            limits:
              huawei.com/Ascend910: 1 # The name that your device plugin advertises.
