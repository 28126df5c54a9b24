apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: usagerecords.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: UsageRecord
    plural: usagerecords
    singular: usagerecord
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Written, type: date, jsonPath: .spec.written}
      schema:
        openAPIV3Schema:
          description: >-
            A page of one day's usage, named DATE-N, or of the decayed usage, named decayed-N. Only Berth writes it.
            Read it with berth usage.
          type: object
          required: [spec]
          properties:
            spec:
              description: What Berth has recorded.
              type: object
              required: [written]
              properties:
                written: {description: When Berth last wrote it., type: string, format: date-time}
                totals:
                  description: The day's totals, in UTC. CPU is in thousandths, and memory in bytes.
                  type: array
                  maxItems: 500
                  items:
                    type: object
                    required: [namespace, team, resource, until]
                    properties:
                      namespace: {description: Whose they are., type: string, maxLength: 63}
                      team: {description: Its team at that time., type: string, maxLength: 253}
                      resource: {description: What they are of., type: string, maxLength: 317}
                      seconds:
                        description: Amounts times seconds.
                        type: object
                        properties:
                          used: {description: What bound pods request., type: number}
                          booked: {description: What Active bookings have., type: number}
                          idle: {description: The part of that in which no owner runs., type: number}
                      until: {description: How far they have been added up., type: string, format: date-time}
                      rates:
                        description: The amounts from then on.
                        type: object
                        properties:
                          used: {description: What bound pods request., type: number}
                          booked: {description: What Active bookings have., type: number}
                          idle: {description: The part of that in which no owner runs., type: number}
                decayed:
                  description: The usage that fair share goes by.
                  type: array
                  maxItems: 500
                  items:
                    type: object
                    required: [team, seconds, at]
                    properties:
                      team: {description: Whose it is., type: string, maxLength: 253}
                      namespace: {description: Set if it is that of one namespace., type: string, maxLength: 63}
                      seconds: {description: Seconds of the whole cluster., type: number}
                      at: {description: When it had that value., type: string, format: date-time}
