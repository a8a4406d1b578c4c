"""Actions from raw video: interest points, codebooks and the duration CRF."""
