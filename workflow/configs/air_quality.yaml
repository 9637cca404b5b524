# Daily maximum benzene in an Italian city, on the hourly temperature and absolute humidity.
# Data: De Vito, Massera, Piga, Martinotto and Di Francia (2008), doi:10.24432/C59K5F.
# It is quoted both as CC BY 4.0 and as for research only, so it does not ship with this project.
# A local copy at `file` is used if there is one; otherwise it is downloaded. Either must have
# this hash.
studies: []
datasets:
  - name: air_quality
    title: Daily maximum benzene in an Italian city
    file: data/AirQualityUCI.csv
    url: https://archive.ics.uci.edu/static/public/360/air+quality.zip
    sha256: 13277ae5d8581e80b7be09d47c7d3d06fe9b8e957078f2cf6e859f955e62f996
    missing: [-200]
    response: C6H6(GT)
    reshape: { unit: Date, time: Time, variables: [T, AH], aggregate: max, label: hour }
    folds: blocked
    test: 0.25
    methods: [default, fused, unpenalised, intercept_only]
