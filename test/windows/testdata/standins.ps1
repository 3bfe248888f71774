# Stand-ins for the Windows cmdlets that agentgen's scripts call. The server they describe is the JSON file named by
# $env:FAKE_SERVER; each call that changes it is recorded in its "calls". Like the real cmdlets they refuse unknown
# parameters, and refuse to make what already exists.
$global:Server = Get-Content -Raw -LiteralPath $env:FAKE_SERVER | ConvertFrom-Json -AsHashtable

function Save-Call([string]$Call) {
    $Server.calls += , $Call
    ConvertTo-Json -Depth 8 -InputObject $Server | Set-Content -LiteralPath $env:FAKE_SERVER
}

function Get-ItemProperty {
    [CmdletBinding()] param([Parameter(Mandatory)][string]$Path)
    if ($Server.registry.ContainsKey($Path)) { [pscustomobject]$Server.registry[$Path] } else { Write-Error "no key $Path" }
}

function Test-Path {
    [CmdletBinding()] param([string]$Path, [string]$LiteralPath)
    if ($Path) { $Server.registry.ContainsKey($Path) } else { Microsoft.PowerShell.Management\Test-Path -LiteralPath $LiteralPath }
}

# With -Force the real one empties a key that exists.
function New-Item {
    [CmdletBinding()] param([Parameter(Mandatory)][string]$Path, [switch]$Force)
    $Server.registry[$Path] = @{}
    Save-Call "New-Item $Path"
}

function New-ItemProperty {
    [CmdletBinding()] param([string]$Path, [string]$Name, [ValidateSet('DWord')][string]$PropertyType, $Value, [switch]$Force)
    $Server.registry[$Path][$Name] = $Value
    Save-Call "New-ItemProperty $Name=$Value"
}

function Set-ItemProperty {
    [CmdletBinding()] param([string]$Path, [string]$Name, $Value)
    $Server.registry[$Path][$Name] = $Value
    Save-Call "Set-ItemProperty $Name=$Value"
}

function Rename-Computer {
    [CmdletBinding()] param([Parameter(Mandatory)][string]$NewName, [switch]$Force)
    $names = $Server.registry['HKLM:\SYSTEM\CurrentControlSet\Services\Tcpip\Parameters']
    if ($names.Hostname -eq $NewName) { throw 'the new name is the same as the current name' }
    $names['NV Hostname'] = $NewName
    Save-Call "Rename-Computer $NewName"
}

function Restart-Computer {
    [CmdletBinding()] param([switch]$Force)
    $names = $Server.registry['HKLM:\SYSTEM\CurrentControlSet\Services\Tcpip\Parameters']
    $names.Hostname = $names['NV Hostname']
    Save-Call 'Restart-Computer'
}

function Add-WindowsCapability {
    [CmdletBinding()] param([switch]$Online, [ValidateSet('OpenSSH.Server~~~~0.0.1.0')][string]$Name)
    if ($Server.offline) { throw 'Add-WindowsCapability failed. Error code = 0x800f0954' }
    $Server.services.sshd = @{ Name = 'sshd'; StartType = 'Manual'; Status = 'Stopped' }
    Save-Call 'Add-WindowsCapability'
    [pscustomobject]@{ RestartNeeded = $false }
}

function Get-Service {
    [CmdletBinding()] param([string[]]$Name)
    foreach ($one in $Name) {
        if ($Server.services.ContainsKey($one)) { [pscustomobject]$Server.services[$one] } else { Write-Error "no service $one" }
    }
}

function Set-Service {
    [CmdletBinding()] param([string]$Name, [ValidateSet('Automatic', 'Manual', 'Disabled')][string]$StartupType)
    $Server.services[$Name].StartType = $StartupType
    Save-Call "Set-Service $Name $StartupType"
}

function Start-Service {
    [CmdletBinding()] param([string]$Name)
    $Server.services[$Name].Status = 'Running'
    [void][IO.Directory]::CreateDirectory((Join-Path $env:ProgramData 'ssh'))
    Save-Call "Start-Service $Name"
}

function Get-Acl {
    [CmdletBinding()] param([Parameter(Mandatory)][string]$LiteralPath)
    if (-not (Test-Path -LiteralPath $LiteralPath)) { throw "no file $LiteralPath" }
    [pscustomobject]@{ Sddl = $Server.sddl } | Add-Member -PassThru ScriptMethod SetSecurityDescriptorSddlForm {
        param([string]$Sddl, [Security.AccessControl.AccessControlSections]$Sections)
        if ($Sections -ne 'Owner, Access') { throw "sections $Sections" }
        # Windows keeps the group, abbreviates well-known identifiers, and adds AI.
        $this.Sddl = $Sddl.Replace('S-1-5-32-544', 'BA').Replace('S-1-5-18', 'SY').Replace('D:P', 'G:DUD:PAI')
    }
}

function Set-Acl {
    [CmdletBinding()] param([Parameter(Mandatory)][string]$LiteralPath, [Parameter(Mandatory)]$AclObject)
    $Server.sddl = $AclObject.Sddl
    Save-Call 'Set-Acl'
}

function Get-NetFirewallRule {
    [CmdletBinding()] param([string]$Name)
    if ($Server.firewall.ContainsKey($Name)) { [pscustomobject]@{ Enabled = $Server.firewall[$Name] } } else { Write-Error "no rule $Name" }
}

function New-NetFirewallRule {
    [CmdletBinding()]
    param([string]$Name, [Parameter(Mandatory)][string]$DisplayName, [ValidateSet('Inbound')][string]$Direction, [ValidateSet('Allow')][string]$Action,
        [ValidateSet('TCP', 'UDP')][string]$Protocol, [int]$LocalPort, [Alias('Profile')][ValidateSet('Any')][string]$Profiles)
    if ($Server.firewall.ContainsKey($Name)) { throw "the rule $Name exists" }
    $Server.firewall[$Name] = 'True'
    Save-Call "New-NetFirewallRule $Protocol $LocalPort"
}

function Enable-NetFirewallRule {
    [CmdletBinding()] param([string]$Name)
    $Server.firewall[$Name] = 'True'
    Save-Call "Enable-NetFirewallRule $Name"
}

function Get-NetIPAddress {
    [CmdletBinding()] param([ValidateSet('IPv4')][string]$AddressFamily)
    [pscustomobject]@{ IPAddress = $Server.address; PrefixOrigin = $Server.origin }
}

function Get-LocalGroupMember {
    [CmdletBinding()] param([ValidateSet('S-1-5-32-544')][string]$SID)
    $Server.administrators | ForEach-Object { [pscustomobject]@{ Name = "SERVER\$_" } }
}

function Get-UICulture { [pscustomobject]@{ Name = $Server.language } }

function whoami.exe {
    'BUILTIN\Users  Alias  S-1-5-32-545  Enabled group'
    if ($Server.administrators) { 'BUILTIN\Administrators  Alias  S-1-5-32-544  Enabled group' }
}

function Resolve-DnsName {
    [CmdletBinding()] param([string]$Name, [ValidateSet('A')][string]$Type, [switch]$DnsOnly)
    if ($Server.dns.ContainsKey($Name)) { [pscustomobject]@{ Section = 'Answer'; IP4Address = $Server.dns[$Name] } } else { Write-Error "$Name does not exist" }
}
