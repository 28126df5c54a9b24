apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: teams.berth.dev
spec:
  group: berth.dev
  scope: Cluster
  names:
    kind: Team
    plural: teams
    singular: team
    categories: [berth]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Weight, type: string, jsonPath: .status.weight}
        - {name: Limit, type: string, jsonPath: .status.limit}
        - {name: In use, type: string, jsonPath: .status.inUse}
        - {name: Booked, type: string, jsonPath: .status.booked}
        - {name: Waiting, type: integer, jsonPath: .status.waiting}
        - {name: Share, type: string, jsonPath: .status.share}
        - {name: Valid, type: string, jsonPath: '.status.conditions[?(@.type=="Valid")].status'}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Namespaces, type: integer, priority: 1, jsonPath: .status.namespaces}
        - {name: Conflict, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Conflict")].status'}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Valid")].message'}
      schema:
        openAPIV3Schema:
          description: >-
            Namespaces with a weight and limits. The one named default gives its settings to each namespace that no
            other has, and each of those counts as a team by itself.
          type: object
          properties:
            spec:
              description: The settings. An edit evicts nobody and cancels no booking.
              type: object
              default: {}
              properties:
                namespaces:
                  description: Its namespaces, by name. Naming one wins over selecting it, and then the older Team does.
                  type: array
                  maxItems: 1000
                  items: {type: string, maxLength: 63}
                namespaceSelector:
                  description: More of its namespaces, by their labels.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that must have these values.
                      type: object
                      maxProperties: 32
                      additionalProperties: {type: string, maxLength: 63}
                    matchExpressions:
                      description: Further requirements, which must all hold.
                      type: array
                      maxItems: 32
                      items:
                        type: object
                        required: [key, operator]
                        x-kubernetes-validations:
                          - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values, and the other operators take none
                        properties:
                          key: {type: string, maxLength: 317, description: The label.}
                          operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist], description: The test.}
                          values:
                            description: The values for In and NotIn.
                            type: array
                            maxItems: 500
                            items: {type: string, maxLength: 63}
                weight:
                  description: Its part of a busy cluster, relative to the other teams that have work.
                  type: number
                  default: 1
                limits:
                  description: The most that its pods and bookings may have together at any time. All must hold.
                  type: array
                  maxItems: 16
                  items:
                    type: object
                    required: [resources]
                    properties:
                      resources:
                        description: The most of each resource, by requests. 0 allows none.
                        type: object
                        maxProperties: 16
                        additionalProperties: {x-kubernetes-int-or-string: true, maxLength: 40}
                      nodeSelector:
                        description: The pool of nodes that the limit covers. If omitted, all.
                        type: object
                        properties:
                          matchLabels:
                            description: Labels that must have these values.
                            type: object
                            maxProperties: 32
                            additionalProperties: {type: string, maxLength: 63}
                          matchExpressions:
                            description: Further requirements, which must all hold.
                            type: array
                            maxItems: 32
                            items:
                              type: object
                              required: [key, operator]
                              x-kubernetes-validations:
                                - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                                  message: In and NotIn need values, and the other operators take none
                              properties:
                                key: {type: string, maxLength: 317, description: The label.}
                                operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist], description: The test.}
                                values:
                                  description: The values for In and NotIn.
                                  type: array
                                  maxItems: 500
                                  items: {type: string, maxLength: 63}
                duration:
                  description: How long its pods may run. Services, daemons and owners inside a booking are left out.
                  type: object
                  properties:
                    default:
                      description: For a pod that states none, such as 12h. If omitted, max.
                      x-kubernetes-int-or-string: true
                      maxLength: 40
                    max:
                      description: A pod that states more waits.
                      x-kubernetes-int-or-string: true
                      maxLength: 40
                bookings:
                  description: Further limits on its bookings.
                  type: object
                  properties:
                    maxDuration:
                      description: The longest booking. It also forbids one with no end.
                      x-kubernetes-int-or-string: true
                      maxLength: 40
                    maxAhead:
                      description: How far from now a booking may start.
                      x-kubernetes-int-or-string: true
                      maxLength: 40
                    maxHours:
                      description: The most hours of each resource, over all that is booked and still to come.
                      type: object
                      maxProperties: 16
                      additionalProperties: {x-kubernetes-int-or-string: true, maxLength: 40}
                    releaseAfter:
                      description: The default and the most for its bookings' releaseAfter.
                      x-kubernetes-int-or-string: true
                      maxLength: 40
            status:
              description: Written by Berth.
              type: object
              properties:
                namespaces: {type: integer, description: How many namespaces it has.}
                weight: {type: string, description: The weight in force.}
                limit: {type: string, description: The limits in force.}
                inUse:
                  description: >-
                    What its pods on nodes request, interruptible ones too, of accelerators and of what it limits. For
                    default, this and the next two are totals over its namespaces.
                  type: string
                booked: {type: string, description: 'The most that its bookings hold at one time, now or later.'}
                waiting: {type: integer, description: Its pods that have failed an attempt.}
                share:
                  description: >-
                    Its dominant share of the cluster now, with the idle room of its bookings. For default, that of
                    its largest namespace.
                  type: string
                homeNamespace:
                  description: On default, Berth's own namespace, which like kube-system does not get its settings.
                  type: string
                lastValidGeneration: {type: integer, description: The generation that lastValid is from.}
                lastValid:
                  description: The last valid spec, which stays in force while an edit is invalid.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                conditions:
                  description: >-
                    Valid tells whether the spec is in force and, if not, why. Conflict tells of namespaces that it
                    wants and another Team has.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string, description: The condition's name.}
                      status: {type: string, description: True or False.}
                      reason: {type: string, description: The cause in one word.}
                      message: {type: string, description: The cause in full.}
                      observedGeneration: {type: integer, description: The generation that was judged.}
                      lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}
