//! The ids of the requirements in `requirements.toml`.

sealcheck_harness::requirement_ids![
    HS_01, HS_02, HS_03, HS_04, HS_05, HS_06, HS_20, HS_21, HS_22, HS_23, HS_24, HS_25, HS_26, HS_27, HS_28,
];
