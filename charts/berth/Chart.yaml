apiVersion: v2
name: berth
description: A second kube-scheduler, with bookings, backfill, maintenance windows, gangs and tight GPU packing
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
