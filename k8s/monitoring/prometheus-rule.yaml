# Below `spec` stands alerts.yaml, indented, as kustomize cannot include a file. A test keeps them equal.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: pavecast
spec:
  groups:
    - name: pavecast-service
      rules:
        - alert: PavecastDown
          expr: absent(pavecast_model_info)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No replica answers. One that refuses a bundle or its keys says why in its log.
        - alert: PavecastReplicaDown
          expr: up == 0 and on (job, instance) last_over_time(pavecast_model_info[1d])
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.instance }} has stopped answering."
        # A series begins with its first error, which `increase` alone would miss.
        - alert: PavecastErrors
          expr: |
            sum by (namespace, job) (
              (pavecast_requests_total{status="500"} unless pavecast_requests_total offset 15m)
              or increase(pavecast_requests_total{status="500"}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: Requests have failed with 500. No input should cause that; the log has the place.
        - alert: PavecastOverloaded
          expr: |
            sum by (namespace, job) (rate(pavecast_requests_total{status="503"}[5m]))
            / sum by (namespace, job) (rate(pavecast_requests_total{route=~"/v./models/.+"}[5m])) > 0.01
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: "{{ $value | humanizePercentage }} of requests get 503. Add replicas or memory."
        - alert: PavecastSlow
          expr: |
            histogram_quantile(0.95, sum by (namespace, job, route, le) (
              rate(pavecast_request_duration_seconds_bucket[5m]))) > 10
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "One request in twenty to {{ $labels.route }} takes over 10 s. Add replicas."
        - alert: PavecastRefusals
          expr: |
            sum by (namespace, job) (rate(pavecast_requests_total{route=~"/v./models/.+", status=~"4.."}[5m]))
            / sum by (namespace, job) (rate(pavecast_requests_total{route=~"/v./models/.+"}[5m])) > 0.25
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of requests get 4xx. A caller's key or data has changed."
    - name: pavecast-models
      interval: 5m
      rules:
        - alert: PavecastVersionsDiffer
          expr: count by (namespace, job, model) (group by (namespace, job, model, version) (pavecast_model_info)) > 1
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "Replicas serve different versions of {{ $labels.model }}, so answers differ. Restart them."
        - alert: PavecastRowsFail
          expr: |
            sum by (namespace, job, model) (increase(pavecast_failed_rows_total[1h])) > 100
            > 0.05 * sum by (namespace, job, model) (increase(pavecast_rows_total[1h]))
          labels: {severity: warning}
          annotations:
            summary: "Over one section in twenty sent to {{ $labels.model }} fails, and is missing from the results."
        # A lanes job gives several results for a section, so the share is of results.
        - alert: PavecastExtrapolating
          expr: |
            sum by (namespace, job, model, job_name) (
              increase(pavecast_flagged_rows_total{flag="extrapolated"}[1d])) > 1000
            > 0.5 * max without (index) (sum by (namespace, job, model, job_name, index) (
              increase(pavecast_predicted_value_count[1d])))
          labels: {severity: warning}
          annotations:
            summary: "Most {{ $labels.job_name }} results of {{ $labels.model }} lie outside its trained range. Check units, or retrain."
        - alert: PavecastSyntheticModelInUse
          expr: sum by (namespace, job, model) (increase(pavecast_flagged_rows_total{flag="synthetic_model"}[1d])) > 1000
          labels: {severity: warning}
          annotations:
            summary: "{{ $labels.model }} was fitted to synthetic data. No budget should rest on it."
        # The Kolmogorov-Smirnov distance between the last day and the week before it.
        - alert: PavecastPredictionsDrift
          expr: |
            max without (le) (abs(
              sum by (namespace, job, model, job_name, index, le) (increase(pavecast_predicted_value_bucket[1d]))
              / ignoring (le) group_left ()
              (sum by (namespace, job, model, job_name, index) (increase(pavecast_predicted_value_count[1d])) > 1000)
              -
              sum by (namespace, job, model, job_name, index, le) (increase(pavecast_predicted_value_bucket[7d] offset 1d))
              / ignoring (le) group_left ()
              (sum by (namespace, job, model, job_name, index) (increase(pavecast_predicted_value_count[7d] offset 1d)) > 1000)
            )) > 0.25
          for: 1h
          labels: {severity: info}
          annotations:
            summary: "The {{ $labels.index }} that {{ $labels.model }} predicts has shifted. Check the callers' units and network."
