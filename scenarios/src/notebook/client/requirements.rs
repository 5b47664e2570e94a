//! The ids of the requirements in `requirements.toml`.

sealcheck_harness::requirement_ids![
    NC_01, NC_02, NC_03, NC_04, NC_05, NC_06, NC_07, NC_08, NC_09, NC_10, NC_11, NC_12, NC_13, NC_20, NC_21,
    NC_22, NC_23, NC_24, NC_25, NC_26, NC_27, NC_28, NC_29, NC_30, NC_31, NW_01, NW_02, NW_03,
];
