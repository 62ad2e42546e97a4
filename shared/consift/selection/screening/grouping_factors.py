from consift.data.grouping_factors import labels_in as labels_in
