//! The ids of the requirements in `requirements.toml`.

sealcheck_harness::requirement_ids![
    HC_01, HC_02, HC_03, HC_04, HC_05, HC_06, HC_07, HC_08, HC_09, HC_10, HC_20, HC_21, HC_22, HC_23, HC_24,
    HC_25, HC_26, HC_27, HC_28, HC_29, HC_30, HW_01, HW_02, HW_03, HW_04,
];
