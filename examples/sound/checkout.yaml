# One Service over a floor of 2 standard Pods, and Spot Pods that scale with load.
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
  replicas: 2
  selector:
    matchLabels:
      app: checkout
      capacity: standard
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app: checkout
        capacity: standard
    spec:
      nodeSelector:
        karpenter.sh/capacity-type: on-demand
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        # Two zones means two Nodes as well. Without minDomains, one would do.
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          minDomains: 2
          whenUnsatisfiable: DoNotSchedule
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app: checkout
              capacity: standard
      containers:
        - name: checkout
          image: registry.example.com/shop/checkout:1.8.2
          ports:
            - name: http
              containerPort: 8080
          resources:
            requests:
              cpu: 250m
              memory: 256Mi
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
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
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          minDomains: 2
          whenUnsatisfiable: DoNotSchedule
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app: checkout
              capacity: spot
      containers:
        - name: checkout
          image: registry.example.com/shop/checkout:1.8.2
          ports:
            - name: http
              containerPort: 8080
          resources:
            requests:
              cpu: 250m
              memory: 256Mi
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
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
# A budget for each Deployment. One over both could let the whole floor be evicted.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: checkout-standard
  namespace: shop
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: checkout
      capacity: standard
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: checkout-spot
  namespace: shop
spec:
  maxUnavailable: 25%
  selector:
    matchLabels:
      app: checkout
      capacity: spot
