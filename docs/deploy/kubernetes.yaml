# Two nodes on GKE, with state in a bucket. Replace the image, the account, the bucket and the targets, and make the secret first:
#
#   kubectl create secret generic stackyard --from-literal=STACKYARD_DATABASE_URL=postgres://… \
#     --from-literal=STACKYARD_SECRET_KEY=… --from-literal=STACKYARD_ADMIN_TOKEN=…
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stackyard
  annotations:
    iam.gke.io/gcp-service-account: stackyard@acme-platform.iam.gserviceaccount.com
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: stackyard
data:
  stackyard.yaml: |
    backend_url: gs://acme-stackyard-state
    workers: 4
    shutdown_grace: 30m
    log_format: json
    targets:
      - name: sandbox
        mode: sandbox
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stackyard
spec:
  replicas: 2
  strategy:
    # All the new nodes start at once, so that runs which need the new build do not wait.
    rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
  selector:
    matchLabels: {app: stackyard}
  template:
    metadata:
      labels: {app: stackyard}
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
    spec:
      serviceAccountName: stackyard
      enableServiceLinks: false
      # The shutdown grace, and then time for the steps in flight.
      terminationGracePeriodSeconds: 3600
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: stackyard
          image: us-docker.pkg.dev/acme-platform/tools/stackyard:v1
          # Not `command`, which would replace the image's init.
          args: [serve]
          env:
            - {name: STACKYARD_CONFIG, value: /etc/stackyard/stackyard.yaml}
          envFrom:
            - secretRef: {name: stackyard}
          ports:
            - {name: http, containerPort: 8080}
          # An idle node stops at once, and requests still come until the endpoints have heard.
          lifecycle:
            preStop:
              exec: {command: [sleep, "15"]}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          # A migration may take minutes.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/stackyard}
            - {name: config, mountPath: /etc/stackyard}
      volumes:
        - name: data
          emptyDir: {}
        - name: config
          configMap: {name: stackyard}
---
apiVersion: v1
kind: Service
metadata:
  name: stackyard
spec:
  selector: {app: stackyard}
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stackyard
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: stackyard}
