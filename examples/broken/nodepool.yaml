# The NodePool of ../sound, with the usual mistakes. Do not deploy it.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: default
spec:
  template:
    spec:
      nodeClassRef:
        group: karpenter.k8s.aws
        kind: EC2NodeClass
        name: default
      requirements:
        - key: karpenter.sh/capacity-type
          operator: In
          values: [spot, on-demand]
  disruption:
    consolidationPolicy: WhenEmptyOrUnderutilized
    consolidateAfter: 0s
    expireAfter: 336h
    budgets:
      # Meant as 01:00 to 06:00 in Seoul.
      - nodes: "1"
        schedule: "0 1 * * *"
        duration: 5h
