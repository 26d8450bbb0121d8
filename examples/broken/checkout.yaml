# The service of ../sound, with the usual mistakes. Do not deploy it.
apiVersion: v1
kind: Service
metadata:
  name: checkout
  namespace: shop
  annotations:
    nodefall/floor: "2"
spec:
  selector:
    app: checkout
  ports:
    - port: 80
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout-standard
  namespace: shop
spec:
  replicas: 1
  selector:
    matchLabels:
      app: checkout
      capacity: standard
  strategy:
    rollingUpdate:
      maxUnavailable: 1
  template:
    metadata:
      labels:
        app: checkout
        capacity: standard
    spec:
      nodeSelector:
        karpenter.sh/capacity-type: on-demand
      containers:
        - name: checkout
          image: registry.example.com/shop/checkout:1.8.2
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            initialDelaySeconds: 90
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout-spot
  namespace: shop
spec:
  selector:
    matchLabels:
      app: checkout
      capacity: spot
  template:
    metadata:
      labels:
        app: checkout
        capacity: spot
    spec:
      nodeSelector:
        karpenter.sh/capacity-type: spot
      terminationGracePeriodSeconds: 300
      containers:
        - name: checkout
          image: registry.example.com/shop/checkout:1.9.0
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet: {path: /readyz, port: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: checkout-spot
  namespace: shop
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: checkout-spot
  minReplicas: 4
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 60
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: checkout-standard
  namespace: shop
spec:
  minAvailable: 1
  selector:
    matchLabels:
      app: checkout
      capacity: standard
