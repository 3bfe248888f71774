$ErrorActionPreference = 'SilentlyContinue'
$ProgressPreference = 'SilentlyContinue'
$os = Get-ItemProperty -Path 'HKLM:\SOFTWARE\Microsoft\Windows NT\CurrentVersion'
$facts = @{
    build = [int]$os.CurrentBuildNumber
    revision = [int]$os.UBR
    installation = "$($os.InstallationType)"
    language = "$((Get-UICulture).Name)"
    administrator = [bool](whoami.exe /groups | Select-String -SimpleMatch 'S-1-5-32-544')
    services = @(Get-Service -Name docker, containerd, kubelet | ForEach-Object { $_.Name })
    apiInt = @()
}
if ($ApiInt) {
    $facts.apiInt = @(Resolve-DnsName -Name $ApiInt -Type A -DnsOnly | Where-Object { $_.IP4Address -and $_.Section -eq 'Answer' } | ForEach-Object { "$($_.IP4Address)" })
}
ConvertTo-Json -Compress -InputObject $facts
exit 0
