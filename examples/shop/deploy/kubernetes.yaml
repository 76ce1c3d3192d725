# The shop on PostgreSQL, with its API and its workers apart. Needs Kubernetes 1.30 or later, and a secret:
#
#   kubectl create secret generic shop --from-literal=database=postgres://… --from-literal=smtp=smtps://…
#   kubectl apply --filename kubernetes.yaml
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: { app: shop, role: api }
  ports:
    - { name: http, port: 80, targetPort: http }
---
# Takes orders, and runs no jobs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-api
spec:
  replicas: 2
  selector:
    matchLabels: { app: shop, role: api }
  template:
    metadata:
      labels: { app: shop, role: api }
    spec:
      # 5 s of preStop, 25 s to finish requests, and 5 s to spare.
      terminationGracePeriodSeconds: 35
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: api
          image: shop:0.1.0
          args: [api]
          env:
            - name: SHOP__DATABASE
              valueFrom:
                secretKeyRef: { name: shop, key: database }
          ports:
            - { name: http, containerPort: 8080 }
            - { name: health, containerPort: 9090 }
          startupProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: health }
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 5
          lifecycle:
            # Requests keep coming until every node has learnt that this pod is leaving.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 100m, memory: 64Mi }
            limits: { memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
# Runs jobs and schedules. More replicas share the work without multiplying it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-worker
spec:
  replicas: 2
  selector:
    matchLabels: { app: shop, role: worker }
  template:
    metadata:
      labels: { app: shop, role: worker }
    spec:
      # 25 s to finish jobs, and 5 s to spare. A job that needs longer is handed back, with no attempt spent.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: shop:0.1.0
          args: [worker]
          env:
            - name: SHOP__DATABASE
              valueFrom:
                secretKeyRef: { name: shop, key: database }
            - name: SHOP__MAIL__SMTP
              valueFrom:
                secretKeyRef: { name: shop, key: smtp }
          ports:
            - { name: health, containerPort: 9090 }
          startupProbe:
            httpGet: { path: /healthz, port: health }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: health }
          readinessProbe:
            httpGet: { path: /readyz, port: health }
            periodSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 64Mi }
            limits: { memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
