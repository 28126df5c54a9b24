# A GPU for each of four students, every Tuesday from 14:00 to 17:00 in Berlin. The next four weeks are booked.
apiVersion: berth.dev/v1alpha1
kind: CronReservation
metadata: {name: class}
spec:
  schedule: "0 14 * * TUE"
  timeZone: Europe/Berlin
  template:
    slots:
      - count: 4
        requests: {nvidia.com/gpu: "1"}
    owners: {matchLabels: {course: ml}}
    duration: 3h
    releaseAfter: 30m
    sharedWith: {matchLabels: {students: "true"}}
