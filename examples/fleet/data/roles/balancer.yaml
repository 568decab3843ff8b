hpt::configs: [roles/balancer.hcl]

role_title: a load balancer
