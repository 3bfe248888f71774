package engine

// ImagePolicyVariable, with any value, makes openshift-install leave out the policy that demands signed images.
// The engine hands its own environment to that program.
const ImagePolicyVariable = "OPENSHIFT_INSTALL_EXPERIMENTAL_DISABLE_IMAGE_POLICY"
